"""Files for other programs: maps, polygons, tables and the report."""
