"""The values that authors name: element types, annotations, enums and tile descriptions."""
