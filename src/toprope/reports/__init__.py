"""A verdict, an audit or a plan as text, Markdown, a page, SARIF or JUnit XML."""
