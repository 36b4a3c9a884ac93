{ "targets": [{ "target_name": "hostile", "sources": ["<!(node install.cjs)"] }] }
