"""The list of lasting faults, and the alerts that tell operators when one begins and ends."""
