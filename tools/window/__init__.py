"""The window that every port runs in. It lives with the tools because one of its keys calls the twin."""
