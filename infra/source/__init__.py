"""Repositories as RepoDesk reads them: git, mirrors, snapshots and their indexes."""
