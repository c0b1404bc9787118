"""Upkeep that lets a server run unattended: backups, disk space, the clock and the embedded Temporal."""
