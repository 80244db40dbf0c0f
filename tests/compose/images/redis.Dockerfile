# Debian's Redis, which like the official image's runs as a user of its own.
ARG BASE
FROM ${BASE}
USER redis
