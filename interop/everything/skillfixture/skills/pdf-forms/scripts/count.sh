#!/bin/sh
grep -c /FT "$1"
