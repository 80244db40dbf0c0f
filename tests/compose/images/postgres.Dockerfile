# Debian's PostgreSQL, behind the variables that the official image documents.
ARG BASE
FROM ${BASE}
RUN install -d -m 700 -o postgres -g postgres /var/lib/postgresql/data /run/postgresql \
    && ln -s /usr/lib/postgresql/*/bin/initdb /usr/lib/postgresql/*/bin/postgres /usr/local/bin/
COPY start-postgres.sh /
USER postgres
STOPSIGNAL SIGINT
CMD ["sh", "/start-postgres.sh"]
