openapi: 3.1.0
info: { title: Tides, version: "2" }
paths: {}
