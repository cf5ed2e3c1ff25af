"""The release number, apart so that the build can read it."""

VERSION = "0.2.0"
