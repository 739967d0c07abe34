"""Write Scoria scheduler plugins in Python.

A plugin is the one subclass of `Plugin` in `plugin.py`. Facts are fetched when a hook first asks
for them, and the host reuses each answer until a fact that it read changes. So a hook must answer
from its arguments and from what it reads in that very call.

What this package does not wrap is in `wit.imports.scoria.plugin_v0_1`, which takes each
object's `id`.
"""

from . import cluster
from .answers import (
    Claim,
    Eviction,
    Key,
    Need,
    Protect,
    Purpose,
    Reason,
    Refusal,
    Scale,
    Stance,
    Vote,
    Waiter,
)
from .call import depend_on_other_nodes
from .job import Job, Role
from .node import Node
from .plugin import Plugin, Setup
from .pod import Pod
from .queue import Queue
from .resources import Resources

__all__ = [
    "Claim",
    "Eviction",
    "Job",
    "Key",
    "Need",
    "Node",
    "Plugin",
    "Pod",
    "Protect",
    "Purpose",
    "Queue",
    "Reason",
    "Refusal",
    "Resources",
    "Role",
    "Scale",
    "Setup",
    "Stance",
    "Vote",
    "Waiter",
    "cluster",
    "depend_on_other_nodes",
]
