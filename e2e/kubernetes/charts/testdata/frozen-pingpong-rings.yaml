# The values that charts/pingpong gained with rings. Never edit: each later version must still make the same resource of them.
protocol: {ringCells: 16384}
files: {enabled: false, cellBytes: 1024, ringCells: 64}
backend: {routing: Padded}
