"""The speed and memory targets. Each module is one suite, with a function `run(bench)`."""
