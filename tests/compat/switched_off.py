"""A pytest plugin: the tests run without the old names, which shows that nothing needs them."""

from bonsai_desktop import _compat

_compat.uninstall()
