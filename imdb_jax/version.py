"""The release number, apart so that the build can read it."""

VERSION = "0.3.0.dev0"
