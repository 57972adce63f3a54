PRAGMA application_id = 1296846411;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE decisions (
            number INTEGER PRIMARY KEY, kind TEXT NOT NULL,
            title TEXT, artist TEXT, writers TEXT, isrc TEXT, iswc TEXT, sender_work_id TEXT,
            works TEXT NOT NULL,  -- JSON: [[work_id, title, writers], ...]
            alias TEXT, note TEXT, votes INTEGER NOT NULL, seen INTEGER NOT NULL, source TEXT,
            reviewer TEXT NOT NULL, decided_at TEXT NOT NULL, undone_by TEXT, undone_at TEXT,
            revision INTEGER NOT NULL  -- rises with every write, so that a reader can catch up
        );
INSERT INTO "decisions" VALUES(1,'reject','Copper Moon','Josie Pell',NULL,'ZZEXA2500001',NULL,NULL,'[["W001", "Lanterns on the Estuary", "Maren Voss|Idris Calloway"]]',NULL,NULL,1,0,'t.csv','first','2025-01-31T00:00:00Z',NULL,NULL,1);
INSERT INTO "decisions" VALUES(2,'accept','Copper Moon','Josie Pell',NULL,'ZZEXA2500001',NULL,NULL,'[["W002", "COPPER MOON", "VOSS MAREN|CALLOWAY IDRIS|PELL JOSIE"], ["W003", "Live Wire Heart", "Dario Quintero"]]',NULL,'''); DROP TABLE decisions; --',1,0,'t.csv','first','2025-01-31T14:00:00Z',NULL,NULL,1);
INSERT INTO "decisions" VALUES(3,'accept','Salt Road Lullaby','Trío Marejada','Farrant/Quintero',NULL,NULL,NULL,'[["W016", "Salt Road Lullaby", "Odile Farrant|Dario Quintero"]]',NULL,NULL,1,0,'t.csv','first','2027-01-02T19:45:25Z',NULL,NULL,1);
INSERT INTO "decisions" VALUES(4,'accept','Salt Road Lullaby','Trío Marejada','Farrant/Quintero',NULL,NULL,NULL,'[["W017", "SALT ROAD LULLABY", "FARRANT ODILE|QUINTERO DARIO"]]',NULL,NULL,1,0,'t.csv','second','2027-01-02T19:45:25Z','second','2027-01-02T19:45:26Z',2);
INSERT INTO "decisions" VALUES(5,'not in catalogue','Medley: The Thistledown Reel / Ferryman''s Jig','Orla Devaney',NULL,NULL,NULL,NULL,'[["W012", "The Thistledown Reel", "Orla Devaney"]]',NULL,NULL,1,0,'t.csv','first','2027-01-02T19:45:25Z',NULL,NULL,1);
INSERT INTO "decisions" VALUES(6,'not ours','=1+1','@Total',NULL,NULL,NULL,NULL,'[]',NULL,NULL,1,0,'t.csv','=2+2','2027-01-02T19:45:25Z',NULL,NULL,1);
INSERT INTO "decisions" VALUES(7,'alias',NULL,'Midnight Arcade',NULL,NULL,NULL,NULL,'[]','Pippa Volt',NULL,1,0,'t.csv','first','2027-01-02T19:45:25Z',NULL,NULL,1);
CREATE TABLE payments (
            title TEXT NOT NULL, artist TEXT NOT NULL, writers TEXT NOT NULL,
            isrc TEXT NOT NULL, iswc TEXT NOT NULL, sender_work_id TEXT NOT NULL,
            work_id TEXT NOT NULL, work_title TEXT NOT NULL, work_writers TEXT NOT NULL,
            run INTEGER NOT NULL REFERENCES runs,  -- the latest that paid this
            PRIMARY KEY (title, artist, writers, isrc, iswc, sender_work_id, work_id, work_title, work_writers)
        ) WITHOUT ROWID;
INSERT INTO "payments" VALUES('Salt Road Lullaby','Trío Marejada','Farrant/Quintero','','','','W017','SALT ROAD LULLABY','FARRANT ODILE|QUINTERO DARIO',1);
CREATE TABLE runs (
            number INTEGER PRIMARY KEY, checksum TEXT NOT NULL UNIQUE, paid_at TEXT NOT NULL,
            last_decision INTEGER NOT NULL
        );
INSERT INTO "runs" VALUES(1,'0f3a','2027-01-02T19:45:26Z',7);
CREATE INDEX decisions_by_revision ON decisions (revision);
COMMIT;
