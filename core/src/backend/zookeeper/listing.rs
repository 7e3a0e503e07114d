//! Lists the names in use: the escaped ones are one part, and the paths another.
//!
//! Each part is a tree, walked depth first in the order of its names. The cursor is the first node
//! that is still to be read, so a page needs only that node's ancestors to carry on.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::asking::{Failure, Outcome};
use super::book::Shared;
use super::errors::unless_refused;
use super::layout::{self, HOME, Node};
use super::leases::READS;
use crate::backend::{Answer, bad_cursor};
use crate::request::MAX_NAME;

/// The most round trips for one page.
const TRIPS: usize = 16;

/// A path under the chroot, with NUL for each slash, so that it sorts in the order of the walk.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Place(String);

impl Place {
    fn of(path: &str) -> Self {
        Self(path.replace('/', "\0"))
    }

    fn path(&self) -> String {
        self.0.replace('\0', "/")
    }
}

/// For each part, the node under which the folders of names with this prefix are.
fn roots(prefix: &str) -> Vec<&str> {
    let paths = match prefix.rsplit_once('/') {
        None => prefix.is_empty().then_some(""),
        Some((parent, _)) => (parent.is_empty() || layout::folder("", parent).1).then_some(parent),
    };
    [HOME].into_iter().chain(paths).collect()
}

impl Shared {
    pub(super) async fn names(
        &self,
        prefix: &str,
        part: u32,
        cursor: Option<&str>,
    ) -> Outcome<Answer> {
        let hidden = self.member.prefix.len();
        let name_at = |path: &str| {
            layout::name(path).filter(|it| it.starts_with(prefix) && it.len() <= hidden + MAX_NAME)
        };
        let roots = roots(prefix);
        let root = roots.get(part as usize).filter(|root| {
            cursor.is_none_or(|cursor| cursor.starts_with(**root) && name_at(cursor).is_some())
        });
        let Some(root) = root else {
            return Err(Failure::Question(bad_cursor()));
        };
        let cursor = cursor.unwrap_or(root);
        let start = Place::of(cursor);
        let ancestors = cursor.match_indices('/').map(|(at, _)| &cursor[..at]);
        let ancestors = ancestors.filter(|path| path.len() > root.len());
        let mut unread: BTreeSet<_> = ancestors.chain([*root]).map(Place::of).collect();

        let mut found = Vec::<(Place, String)>::new();
        for _ in 0..TRIPS {
            let places: Vec<_> = std::iter::from_fn(|| unread.pop_first()).take(READS).collect();
            if places.is_empty() {
                break;
            }
            let folders: Vec<_> = places.iter().map(|place| self.in_chroot(place)).collect();
            let mut listings = self.list(folders.clone()).await?;
            for (place, folder) in places.into_iter().zip(folders) {
                let listing = listings.remove(&folder).map(unless_refused).transpose()?;
                let (path, mut is_in_use) = (place.path(), false);
                for child in listing.flatten().unwrap_or_default() {
                    // A claim in a newer format counts too.
                    is_in_use = is_in_use || !matches!(Node::parse(&child), Ok(None));
                    let child = format!("{path}/{child}");
                    let next = Place::of(&child);
                    if next >= start && name_at(&child).is_some() {
                        unread.insert(next);
                    }
                    // With one more than a page can read, the cursor comes before all that is dropped.
                    if unread.len() > TRIPS * READS + 1 {
                        unread.pop_last();
                    }
                }
                let name = name_at(&path).filter(|it| is_in_use && it.len() > hidden);
                found.extend(name.filter(|_| place >= start).map(|name| (place, name)));
            }
        }
        // What was read ahead of the cursor is left for the page that it belongs to.
        let next = unread.first();
        found.retain(|(place, _)| next.is_none_or(|next| place < next));
        let names = found.into_iter().map(|(_, name)| name[hidden..].to_owned()).collect();
        Ok(Answer::Names { names, next: next.map(Place::path), parts: roots.len() as u32 })
    }

    fn in_chroot(&self, place: &Place) -> Arc<str> {
        let path = self.address.chroot.clone() + &place.path();
        if path.is_empty() { "/".into() } else { path.into() }
    }
}
