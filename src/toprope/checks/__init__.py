"""Each check looks at the world and makes records. None decides, and none imports another."""
