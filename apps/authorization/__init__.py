"""The one point that decides whether a write may go to Azure, from its effect on clusters."""
