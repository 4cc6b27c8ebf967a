"""The code that runs in the user's interpreter: Python 3.10 or later, without our packages.

So these modules import nothing of ours but each other. `start.py` starts the fork server, which runs the rest.
"""
