"""The public Python API, which `import avp` gives."""
