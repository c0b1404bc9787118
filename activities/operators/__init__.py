"""Local accounts that run the deployment and its workspaces."""
