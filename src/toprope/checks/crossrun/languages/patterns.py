"""Regular expressions that several languages share."""

NEVER = r"(?!)"  # for something that a language does not have
SUFFIX = r"\.\w+$"

# "text" or 'text'
QUOTED_STRING = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
# An opening parenthesis and the arguments after it, up to the end of the text
OPEN_CALL = r"\((?:[^()]|\([^()]*\))*$"

# name: ...   name = ...   name(...) {
FIELD = r"(?m)(?:^|[\s(,.{])(\w+)(?= *(?::|=(?!=)|\([^()]*\) *\{))"
# Name = ...   NAME: type = ...
CAPITALIZED_CONSTANT = r"\b([A-Z]\w*) *(?::[^=\n]+)?=(?!=)"
# The same for any name, at the start of a line
UNINDENTED_ASSIGNMENT = r"(?m)^(\w+) *(?::[^=\n]+)?="
# name(...) {   name(...): type {   name(...) throws Type {
BRACED_METHOD = r"\b(\w+) *\([^()]*\) *(?:(?::|throws )[^{;\n]+)?\{"
# name = (...) =>   name: function
BOUND_FUNCTION = r"\b(\w+) *[:=] *(?:async +)?(?:function\b|\([^()]*\) *=>|\w+ *=>)"
# The (c *Cart) before the name of a Go method, if there is one
RECEIVER = r"(?:\([^)]*\) *)?"
# original as alias
AS_ALIAS = r"\b(\w+) +as +(\w+)"
# read...(   load(   open(file), but not open(file, mode)
READ_CALL = r"(?i)\bread\w*\(|\bopen\([^,]*\)|\bload\("
# In a module's name: it is one of the tests' own. Some of the product's modules match too.
TEST_SUPPORT = r"test|mock|fake|stub|helper"
# owner.name = ...   owner[key] = ...
ASSIGNS_A_MEMBER = r"\w+(?=[.\[])(\.\w+)*(\[.*\](\.\w+)*)? *=(?!=)"
