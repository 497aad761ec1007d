// Package store owns the minion's data folder: the name and the format's version of everything in it, its locks, and
// the reading and writing of its versioned files. layout.go has the table.
//
//	/var/lib/kminion/
//	├── format                 the program and the version of the folder
//	│
//	├── daemon.lock            held by the one daemon, for as long as it runs
//	├── identity.json          the node's key and certificate
//	├── masters.json           the masters that it has learned
//	├── blobs/SHA256           state files
//	├── outbox/JOB             a job's record, until its result is committed and it can no longer be undone
//	├── outbox.spare           space that is given up for a result when the disk is full
//	├── undoable.json          of an earlier release; moved into outbox/ as the daemon starts
//	├── owed-restart           a pending restart or stop of the daemon's own unit
//	│
//	├── repair.lock            held by an apply, an undo or a drift repair
//	├── desired                the desired state
//	├── repair.hold            why repair is held
//	├── repair.sequence        the newest apply that the node has begun
//	│
//	├── rollback.lock          held by a kminion apply that undoes itself if it fails
//	│
//	├── run.lock               held by a run or an undo
//	├── journal*               pending reactions, files with secrets, hotfixes
//	├── ledger*                the paths that states have created
//	├── ledger*.before         the ledger as an undo restores it
//	├── undo*/JOB/             what an apply replaced: log, content, and the undo's progress
//	├── overwritten*/JOB/      what an undo overwrote
//	├── had-pillar*            empty: kminion apply has given the node a pillar
//	├── custom-grains*.json    what the tree's _grains said in the last apply
//	├── grains.yaml            the grains that states have written
//	├── mine*                  what mine.send has published with no master
//	├── plan.key               the key of saved plans' fingerprints
//	├── dns-serials            serial numbers of DNS zones
//	├── downloads/             files from URLs
//	├── tree-copies/           files of the tree that cp.cache_file has copied
//	├── file_backup/           earlier versions of managed files
//	├── archive-listings.v1/   the members of archives
//	├── unpacked.v1/           which archive each unpacked name came from
//	├── mounts/                how the kernel listed mounts
//	├── packages/              package files, while they are installed
//	└── refresh-incomplete     empty: the last refresh of the package lists missed a repository
//
// The daemon and kminion apply share the folder, and take turns by the locks. Each --root has its own copy of the
// entries marked *, with a hash of the root's path in place of the star.
//
// A small file is a Record, which is replaced whole. A file that grows is a durable.Log, read with ReadLog. Both refuse
// a file of a later release, and leave it as it is.
package store
