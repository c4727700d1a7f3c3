"""Really removes what was undone, forgotten or reset."""

from amwi_ros.memory import cache
from amwi_ros.memory.store import SURVIVES, Store


def purge(store: Store) -> int:
    """Delete every lesson that does not survive, and the history with them. Return how many there were."""
    database = store.database
    with database.writing():
        count = database.value(f"SELECT count(*) FROM lessons WHERE NOT {SURVIVES}")
        database.rows("DELETE FROM labels WHERE removed IS NOT NULL")
        database.rows(f"DELETE FROM lessons WHERE NOT {SURVIVES}")
        database.rows("DELETE FROM changes")
        database.rows("DELETE FROM pixels WHERE hash NOT IN (SELECT image FROM lessons UNION SELECT mask FROM lessons)")
        cache.drop_stale(database, store.entries())
    database.shrink()
    return count
