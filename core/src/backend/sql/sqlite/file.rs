//! The connection to the file: opened only if the file is dlock's, and never carried over a fork.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, thread};

use dlock_os::fork::Unshared;
use rusqlite::config::DbConfig;
use rusqlite::{ErrorCode, OpenFlags};

use super::Sqlite;
use crate::backend::Member;
use crate::backend::sql::dialect::{Fault, Outcome, garbled};
use crate::{Error, ErrorKind};

/// "dloc", in the header of every file that is dlock's.
const APPLICATION_ID: i32 = 0x646c_6f63;
/// NFS, SMB, SMB2, CIFS, Ceph and AFS, as `statfs` numbers them.
const NETWORK_FILE_SYSTEMS: [u32; 6] =
    [0x6969, 0x517b, 0xfe53_4d42, 0xff53_4d42, 0x00c3_6400, 0x5346_414f];

pub(in crate::backend::sql) struct File {
    pub(super) database: Arc<Sqlite>,
    pub(super) member: Arc<Member>,
    /// SQLite's record of the process's file locks would be wrong in a child.
    open: Unshared<Open>,
}

struct Open {
    connection: rusqlite::Connection,
    /// The database, its log and its locks, with the inodes that they had when they were opened.
    files: [(PathBuf, Option<u64>); 3],
}

impl Open {
    /// A process that went on with a deleted file would share no lock with one that came later.
    fn is_in_place(&self) -> bool {
        self.files.iter().all(|(path, known)| inode(path) == *known)
    }
}

fn inode(path: &Path) -> Option<u64> {
    fs::metadata(path).ok().map(|file| file.ino())
}

impl File {
    pub(super) fn new(database: Arc<Sqlite>, member: Arc<Member>) -> Self {
        Self { database, member, open: Unshared::default() }
    }

    pub(super) fn with<T>(
        &self,
        work: impl FnOnce(&mut rusqlite::Connection) -> rusqlite::Result<T>,
    ) -> Outcome<T> {
        let database = &*self.database;
        self.open.with(|slot| {
            let open = match slot {
                Some(open) => open,
                None => slot.insert(open(database)?),
            };
            let output = open.is_in_place().then(|| work(&mut open.connection));
            match output.filter(|_| open.is_in_place()) {
                Some(output) => output.map_err(|error| fault(database, &error)),
                None => Err(Fault::Broken(Error::unavailable(format!(
                    "{database} or its log has been deleted or replaced"
                )))),
            }
        })
    }
}

fn open(database: &Sqlite) -> Outcome<Open> {
    let (path, fault) = (&database.path, |error| fault(database, &error));
    let refused = |kind, why: &str| Fault::Refused(Error::new(kind, format!("{database} {why}")));
    let folder = path.parent().unwrap_or(path);
    let system = rustix::fs::statfs(folder).map_err(|cause| {
        refused(ErrorKind::InvalidArgument, &format!("has no folder to be in: {cause}"))
    })?;
    if NETWORK_FILE_SYSTEMS.contains(&(system.f_type as u32)) {
        return Err(refused(ErrorKind::Unsupported, "is on a network file system"));
    }
    match fs::metadata(path) {
        // SQLite takes a file of one byte for an empty one.
        Ok(file) if !file.is_file() || file.len() == 1 => return Err(foreign(database)),
        _ => {}
    }

    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE
        | OpenFlags::SQLITE_OPEN_CREATE
        | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let mut connection = rusqlite::Connection::open_with_flags(path, flags).map_err(fault)?;
    // A write takes microseconds. Longer waits are made where they do not hold up the engine.
    let wait = |tries| {
        thread::sleep(Duration::from_micros(50));
        tries < 8
    };
    connection.busy_handler(Some(wait)).map_err(fault)?;
    let sql =
        "SELECT application_id, (SELECT count(*) FROM sqlite_schema) FROM pragma_application_id";
    match connection.query_row(sql, [], |row| row.try_into()).map_err(fault)? {
        (APPLICATION_ID, _) => {}
        (0, 0) => {
            connection.pragma_update(None, "application_id", APPLICATION_ID).map_err(fault)?
        }
        _ => return Err(foreign(database)),
    }
    if connection.is_readonly(rusqlite::MAIN_DB).map_err(fault)? {
        return Err(refused(ErrorKind::Denied, "is read-only"));
    }
    // Whoever believes that it is the last to close would delete the log. That belief rests on
    // POSIX locks, which a process drops whenever any of its code closes the file.
    connection.set_db_config(DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true).map_err(fault)?;
    // Only a power cut can lose a commit then, and that ends every holder too.
    let set_up = "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA schema_version";
    connection.execute_batch(set_up).map_err(fault)?;

    let resolved = connection.path().unwrap_or_default();
    let files = [path.clone(), format!("{resolved}-wal").into(), format!("{resolved}-shm").into()];
    let files = files.map(|path| (path.clone(), inode(&path)));
    Ok(Open { connection, files })
}

fn foreign(database: &Sqlite) -> Fault {
    Fault::Refused(Error::invalid(format!(
        "{database} is not one of dlock's files, and has been left as it is; name a new file"
    )))
}

fn fault(database: &Sqlite, error: &rusqlite::Error) -> Fault {
    let refused =
        |kind, what| Fault::Refused(Error::new(kind, format!("{database} {what}: {error}")));
    match error.sqlite_error_code() {
        Some(ErrorCode::DatabaseBusy | ErrorCode::FileLockingProtocolFailed) => Fault::Retry,
        Some(ErrorCode::NotADatabase) => foreign(database),
        Some(ErrorCode::CannotOpen | ErrorCode::ReadOnly | ErrorCode::PermissionDenied) => {
            refused(ErrorKind::Denied, "needs write access to the file and its folder")
        }
        Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => {
            refused(ErrorKind::Unavailable, "cannot be written; the disk may be full")
        }
        // The file has been replaced while it was closed for a fork.
        Some(ErrorCode::Unknown) if error.to_string().contains("no such table") => {
            Fault::Broken(Error::unavailable(format!("{database} has lost a table: {error}")))
        }
        Some(_) => refused(ErrorKind::Unavailable, "cannot serve locks"),
        None => garbled(error),
    }
}
