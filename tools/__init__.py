"""The `glports` command. Apart from the tests, this is the only code that sees both a port and its twin.

Each package imports only those to its right:

    cli -> api, bench, exercises, export, mutation, report -> run -> check
        -> catalog, parts, programs, sanitizer -> system
"""
