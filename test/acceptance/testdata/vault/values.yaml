setting: one
days: 365
