"""The steps of the Services job that come before and after the four iterations."""
