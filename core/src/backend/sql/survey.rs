//! An operator's questions about the whole database: the names in use, and its settings.

use super::dialect::{Fault, Outcome, Survey};
use crate::Error;
use crate::backend::{Answer, Ask, Member, Op, bad_cursor};
use crate::operator::Finding;

const PAGE: usize = 256;

pub(super) fn is_survey(op: &Op) -> bool {
    matches!(op.ask(), Some(Ask::List { .. } | Ask::Settings))
}

/// Refuses a question that its caller has given up on, and so ends its retries.
pub(super) async fn answer(
    connection: &mut impl Survey,
    member: &Member,
    op: &Op,
) -> Outcome<Answer> {
    if op.sent + member.connect_timeout < member.host.now() {
        return Err(Fault::Refused(Error::unavailable("the database is too busy to answer")));
    }
    match op.ask() {
        Some(Ask::List { part: 0, cursor }) => {
            list(connection, member, &member.stored_name(&op.name), cursor.as_deref()).await
        }
        Some(Ask::List { .. }) => Ok(Answer::Names { names: Vec::new(), next: None, parts: 1 }),
        _ => connection.settings().await.map(Answer::Findings),
    }
}

/// The cursor is the last stored name that was read, in hexadecimal.
async fn list(
    connection: &mut impl Survey,
    member: &Member,
    prefix: &str,
    cursor: Option<&str>,
) -> Outcome<Answer> {
    // No UTF-8 has the byte 0xff.
    let (mut from, until) = (prefix.as_bytes().to_vec(), [prefix.as_bytes(), &[0xff]].concat());
    if let Some(cursor) = cursor {
        from = hex::decode(cursor)
            .ok()
            .filter(|last| last.starts_with(&from))
            .ok_or_else(|| Fault::Refused(bad_cursor()))?;
        from.push(0);
    }
    let page = connection.names(&from, &until, PAGE).await?;
    let next = page.get(PAGE - 1).map(|(last, _)| hex::encode(last));
    let names = page.iter().filter(|(_, is_live)| *is_live).filter_map(|(stored, _)| {
        let name = str::from_utf8(stored).ok()?.strip_prefix(&*member.prefix)?;
        (!name.is_empty()).then(|| name.to_owned())
    });
    Ok(Answer::Names { names: names.collect(), next, parts: 1 })
}

/// `least` is the oldest major and minor version that has all the SQL that dlock uses.
pub(super) fn version(product: &str, version: &str, least: [u32; 2]) -> Finding {
    let finding = Finding::sound("version", format!("it runs {product} {version}"));
    let numbers =
        version.split(|c: char| !c.is_ascii_digit()).map_while(|it| it.parse::<u32>().ok());
    match numbers.lt(least) {
        true => finding.warning(format!("upgrade to {}.{} or later", least[0], least[1])),
        false => finding,
    }
}

/// `cure` is what would make commits outlast a crash, unless they do.
pub(super) fn persistence(text: String, cure: Option<&str>) -> Finding {
    let finding = Finding::sound("persistence", text);
    let Some(cure) = cure else { return finding };
    let advice = format!("{cure}, or a crash of the machine can give a lock to two holders");
    Finding { risk: Some("the database's machine crashes"), ..finding.warning(advice) }
}

/// For a server whose replicas may lack its last commits.
pub(super) fn lagging(text: String, cure: &str) -> Finding {
    let finding = Finding::sound("replication", text).warning(format!(
        "a failover that loses commits can give a lock to two holders, and undo writes of cells; {cure}"
    ));
    Finding { risk: Some("a failover loses commits"), ..finding }
}
