openapi: 3.1.0
info: { title: Tides, version: "6" }
paths: {}
