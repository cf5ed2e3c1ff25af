"""The command line: one thin function per verb. Imports are lazy, so that help is quick."""
