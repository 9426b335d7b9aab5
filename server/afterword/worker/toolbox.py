"""`@app.tool`."""


class Toolbox:
    """The part of `App` that declares tools."""
