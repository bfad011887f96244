"""Importing a staff file.

`staging` runs `worker` as a process of its own, which takes the file through `people` (the file as
people), `comparing` (who is still there) and `index` (people to search terms). `people` uses `sheets` or
`workbook` (bytes to rows), `columns` (which column is what) and `table` (rows to people).
"""
