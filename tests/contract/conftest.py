# These modules import the manual's plug-ins, which exist only where `test_plugins` installs them.
collect_ignore = ["outside"]
