CREATE TABLE workspaces (id TEXT PRIMARY KEY, server TEXT) STRICT;
CREATE TABLE holdings (
    workspace TEXT NOT NULL, resource TEXT NOT NULL, owner TEXT NOT NULL, run TEXT NOT NULL, call TEXT NOT NULL,
    tags TEXT NOT NULL, since_us INTEGER NOT NULL, made_by TEXT, alias_of TEXT, stamp TEXT, leaving TEXT,
    PRIMARY KEY (workspace, resource)
) STRICT, WITHOUT ROWID;
CREATE INDEX holdings_by_owner ON holdings (workspace, owner, resource);
CREATE INDEX holdings_by_alias ON holdings (workspace, alias_of) WHERE alias_of IS NOT NULL;
CREATE INDEX holdings_leaving ON holdings (workspace, leaving) WHERE leaving IS NOT NULL;
CREATE TABLE doubts (
    workspace TEXT NOT NULL, owner TEXT NOT NULL, run TEXT NOT NULL, call TEXT NOT NULL,
    tags TEXT NOT NULL, since_us INTEGER NOT NULL, description TEXT NOT NULL,
    PRIMARY KEY (workspace, run, call)
) STRICT, WITHOUT ROWID;
