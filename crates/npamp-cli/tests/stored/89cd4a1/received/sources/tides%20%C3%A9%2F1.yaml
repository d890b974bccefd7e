openapi: 3.1.0
info: { title: Tides, version: "7" }
paths: {}
