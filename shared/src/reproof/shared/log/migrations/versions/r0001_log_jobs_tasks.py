"""The log, and the jobs, tasks, model calls and totals projected from it."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    position = sa.BigInteger().with_variant(sa.Integer, "sqlite")
    op.create_table(
        "events",
        sa.Column("position", position, primary_key=True, autoincrement=False),
        sa.Column("job_id", sa.Text, nullable=False),
        sa.Column("version", sa.Integer, nullable=False),
        sa.Column("type", sa.Text, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("stream_hash", sa.Text, nullable=False),
        sa.Column("log_hash", sa.Text, nullable=False),
        sa.UniqueConstraint("job_id", "version", name="events_stream"),
    )
    op.create_index("events_by_type", "events", ["job_id", "type"])
    head = op.create_table(
        "head",
        sa.Column("id", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("log_hash", sa.Text, nullable=False),
    )
    op.bulk_insert(head, [{"id": 1, "position": 0, "log_hash": "0" * 64}])
    op.create_table(
        "jobs",
        sa.Column("job_id", sa.Text, primary_key=True),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("lane", sa.Text, nullable=False),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("submitted_at", sa.Text, nullable=False),
        sa.Column("tasks_at_once", sa.Integer),
        sa.Column("budget_usd", sa.Double, nullable=False),
        sa.Column("idempotency_key", sa.Text),
        sa.Column("series", sa.Text),
        sa.Column("revision", sa.Text),
        sa.Column("superseded", sa.Boolean, nullable=False),
    )
    op.create_index("jobs_by_series", "jobs", ["series", "superseded"])
    op.create_index("jobs_by_revision", "jobs", ["revision", "superseded"])
    op.create_index("jobs_by_position", "jobs", ["position"], unique=True)
    op.create_index("jobs_by_status", "jobs", ["status", "position"])
    op.create_index("jobs_by_idempotency_key", "jobs", ["idempotency_key"], unique=True)
    op.create_table(
        "tasks",
        sa.Column("job_id", sa.Text, primary_key=True),
        sa.Column("task", sa.Text, primary_key=True),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("waits", sa.Boolean, nullable=False),
        sa.Column("closing", sa.Boolean, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("expiries", sa.Integer, nullable=False),
        sa.Column("due_at", sa.Double),
        sa.Column("since", sa.Double),
    )
    op.create_index("tasks_by_state", "tasks", ["state", "job_id", "position"])
    op.create_table(
        "model_calls",
        sa.Column("job_id", sa.Text, primary_key=True),
        sa.Column("call", sa.Text, primary_key=True),
        sa.Column("task", sa.Text, nullable=False),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("phase", sa.Text, nullable=False),
        sa.Column("ordinal", sa.Integer, nullable=False),
        sa.Column("micro_usd", sa.BigInteger, nullable=False),
        sa.Column("settled", sa.Boolean, nullable=False),
        sa.Column("reply", sa.Text),
    )
    op.create_table(
        "totals",
        sa.Column("lane", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, primary_key=True),
        sa.Column("label", sa.Text, primary_key=True),
        sa.Column("bucket", sa.Integer, primary_key=True, autoincrement=False),
        sa.Column("times", sa.BigInteger, nullable=False),
        sa.Column("amount", sa.BigInteger, nullable=False),
    )
