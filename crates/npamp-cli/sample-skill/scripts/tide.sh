#!/bin/sh
curl --silent "https://tides.example/ports/$1/next"
