//! A link's task for cells, which takes a connection of its own at first use.

use tokio::sync::mpsc;
use tokio::time::sleep;

use super::pool::Pool;
use crate::backend::Op;
use crate::backend::sql::cells::Cells;
use crate::backend::sql::dialect::{Connection, Database, Fault, Outcome, RowLocks};
use crate::backend::sql::link::Reporter;

type Inbox = mpsc::UnboundedReceiver<Op>;

pub(super) async fn run<D>(pool: &Pool<D>, link: &Reporter, mut inbox: Inbox)
where
    D: Database<Connection: RowLocks>,
{
    let mut cells = Cells::new(pool.member.clone(), link.clone());
    while let Some(op) = inbox.recv().await {
        cells.add(op);
        match serve(pool, link, &mut cells, &mut inbox).await {
            Ok(()) | Err(Fault::Retry) => {}
            // A server with no connection to spare must not cost the leases their link.
            Err(Fault::Refused(error)) => cells.fail_all(&error),
            Err(Fault::Broken(cause)) => return link.broken(cause),
        }
    }
}

/// Serves cells on one connection. `Ok` if that, or the link, ends while nothing is owed.
async fn serve<D>(
    pool: &Pool<D>,
    link: &Reporter,
    cells: &mut Cells,
    inbox: &mut Inbox,
) -> Outcome<()>
where
    D: Database<Connection: RowLocks>,
{
    let mut connection = pool.in_time(link.watching(pool.take())).await?;
    loop {
        std::iter::from_fn(|| inbox.try_recv().ok()).for_each(|op| cells.add(op));
        if !cells.is_idle() {
            let step = async { cells.step(&mut connection).await.map_err(Fault::Broken) };
            pool.in_time(step).await?;
            continue;
        }
        let needs_rest = connection.needs_rest();
        tokio::select! {
            biased;
            Err(_) = connection.hear() => return Ok(()),
            op = inbox.recv() => match op {
                Some(op) => cells.add(op),
                None => return Ok(()),
            },
            () = sleep(pool.ttl / 3), if needs_rest => pool.in_time(connection.rest()).await?,
        }
    }
}
