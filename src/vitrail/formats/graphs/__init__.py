"""Graph files: GXL, CXL, GraphML and TUDataset."""
