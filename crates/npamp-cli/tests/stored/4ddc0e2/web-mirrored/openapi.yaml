openapi: 3.1.0
info: { title: Tides, version: "1" }
paths: {}
components:
  schemas:
    Tide: { $ref: /schemas/tide.yaml }
