"""Runs the project's top level: in the build, and again in a call if its result would differ there.

`reads` records the variables that it reads. `placeholders` gets a build past those that it requires.
`leftovers` finds what a snapshot cannot hold. `rerun` decides, and runs it in the call.
"""
