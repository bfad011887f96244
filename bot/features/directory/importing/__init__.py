"""Importing a staff file.

`staging` runs `worker` as a process of its own, which takes the file through `sheets` (bytes to
rows), `columns` (which column is what), `people` (rows to people), `comparing` (who is still there) and
`index` (people to search terms).
"""
