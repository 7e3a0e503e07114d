use super::*;
use crate::ErrorKind::{self, InvalidArgument, Unsupported};

fn config(address: &str) -> Result<Config> {
    Config::new(Some(address), Options::new())
}

#[test]
fn addresses_work_as_people_type_them() {
    for (address, store) in [
        ("redis://localhost", "Redis at localhost:6379"),
        (" REDIS://localhost:7000/\n", "Redis at localhost:7000"),
        ("valkey://[::1]:7000/3", "Redis at [::1]:7000"),
        ("redis://app:p@ss@localhost/0?decode_responses=True", "Redis at localhost:6379"),
        ("redis://localhost?password=a@b&TTL=1500ms", "Redis at localhost:6379"),
        ("redis+unix:///run/my%20redis.sock?db=1", r#"Redis at "/run/my redis.sock""#),
        ("redis+unix:///run/redis@1.sock", r#"Redis at "/run/redis@1.sock""#),
        ("redis+unix://u:p@/run/redis%401.sock", r#"Redis at "/run/redis@1.sock""#),
        ("unix:///run/redis.sock", r#"Redis at "/run/redis.sock""#),
        ("rediss://:p@a?ssl_cert_reqs=CERT_NONE&holdoff=0", "Redis at a:6379"),
        ("redis+sentinel://a,b:1/main/2", r#"Redis "main" through Sentinel at a:26379,b:1"#),
        ("valkeys+cluster://a,b", "Redis Cluster at a:6379,b:6379"),
        ("redlock://a,b,c/1", "Redlock at a:6379,b:6379,c:6379"),
        ("zk://localhost", "ZooKeeper at localhost:2181"),
        ("zookeeper://u:p,@a:1, [::1]:2,c/app/?auth=SASL", "ZooKeeper at a:1,[::1]:2,c:2181/app"),
        ("zk://a?acl=digest:u:aGFzaA==:cdrwa,world:anyone:r", "ZooKeeper at a:2181"),
        ("postgresql+psycopg://u:p@a,b:1/app?sslmode=Verify-Full", "PostgreSQL at a:5432,b:1/app"),
        ("JDBC:postgresql://a/app?user=u&connect_timeout=10", "PostgreSQL at a:5432/app"),
        ("postgres://u@/app?host=/tmp&port=1", r#"PostgreSQL at "/tmp/.s.PGSQL.1"/app"#),
        ("postgres:///app", r#"PostgreSQL at "/var/run/postgresql/.s.PGSQL.5432"/app"#),
        ("mariadb://u:p@a/app?ssl-mode=VERIFY_IDENTITY&mode=ROW", "MySQL at a:3306/app"),
        ("sqlite:////tmp/my%20locks.db?ttl=2s", r#"SQLite at "/tmp/my locks.db""#),
        ("memory:", "memory:"),
        ("memory://tests", "memory:tests"),
    ] {
        assert_eq!(config(address).unwrap().store.to_string(), store, "{address}");
    }
}

#[test]
fn arguments_override_the_query() {
    let options = Options::new().ttl(Duration::from_micros(2_000_900));
    let config =
        Config::new(Some("memory:?ttl=1s&prefix=a+b%20c:&connect_timeout=1m"), options).unwrap();
    assert_eq!(config.ttl, Duration::from_secs(2));
    assert_eq!(config.connect_timeout, Duration::from_secs(60));
    assert_eq!(config.prefix, "a+b c:");
}

#[test]
fn bad_addresses_name_the_cause_and_hide_the_password() {
    let cases: &[(&str, ErrorKind, &str)] = &[
        ("", InvalidArgument, "empty"),
        ("localhost", InvalidArgument, "no scheme"),
        ("localhost:6379", InvalidArgument, "no known scheme"),
        ("hunter2:x@localhost", InvalidArgument, "no known scheme"),
        ("redis:localhost", InvalidArgument, "'//'"),
        ("redis://", InvalidArgument, "no host"),
        ("redis://:hunter2", InvalidArgument, "not a valid URL"),
        ("redis://u:hunter2@localhost:99999", InvalidArgument, "port"),
        ("redis://u:hunter2@a,b", InvalidArgument, "several hosts"),
        ("redis://u:hunter2#x@localhost", InvalidArgument, "%23"),
        ("redis://u:hunter2/x@localhost", InvalidArgument, "%2F"),
        ("redis://u:12/hunter2@localhost", InvalidArgument, "%2F"),
        ("redis://u:12?hunter2@localhost", InvalidArgument, "%3F"),
        ("redis://u:hunter2%ff@localhost", InvalidArgument, "%25"),
        ("redis://localhost?password=x&hunter2", InvalidArgument, "%26"),
        ("redis+sentinel://a/main?sentinel_password=x&hunter2", InvalidArgument, "%26"),
        ("redis://u:x@hunter2/y@localhost?db=1", InvalidArgument, "%2F"),
        ("memory://u:12/hunter2@tests", InvalidArgument, "%2F"),
        ("redis://u:hunter2@localhost/zero", InvalidArgument, "db"),
        (
            "redis://u:hunter2@localhost?tll=1s",
            InvalidArgument,
            r#""tll"; the nearest known one is "ttl""#,
        ),
        (
            "redis://localhost?pasword=hunter2",
            InvalidArgument,
            r#"nearest known one is "password""#,
        ),
        ("redis://u:hunter2@localhost?ttl=10", InvalidArgument, "unit"),
        ("redis://localhost?ttl=999ms", InvalidArgument, "ttl must be from 1s to 5m"),
        ("redis://localhost?ttl=100y", InvalidArgument, "ttl must be from 1s to 5m"),
        ("redis://localhost?connect_timeout=0s", InvalidArgument, "connect_timeout"),
        ("redis+unix://u:p@/q@/run/redis.sock", InvalidArgument, "%40"),
        ("redis+unix://run/redis.sock", InvalidArgument, "absolute"),
        ("reddis://u:hunter2@localhost", InvalidArgument, r#"unknown scheme "reddis""#),
        ("redis://u:hunter2@a?tls_ca=ca.pem", InvalidArgument, "rediss://"),
        ("redis://a?holdoff=5", InvalidArgument, "unit"),
        ("redis://a?scripts=maybe", InvalidArgument, "on or off"),
        ("redis://a?compat=kazoo", InvalidArgument, "redisson"),
        ("redis+cluster://a?scripts=off", Unsupported, "need scripts"),
        ("redis+sentinel://u:hunter2@a,b", InvalidArgument, "service"),
        ("redis+sentinel://u:12/hunter2@a", InvalidArgument, "%2F"),
        ("redlock://u:hunter2@a,b", InvalidArgument, "3 to 15"),
        ("redlock://a,b,a:6379", InvalidArgument, "twice"),
        ("zk://u:hunter2@a:1,b:x", InvalidArgument, "port"),
        ("zk://u:hunter2@a,,b", InvalidArgument, "no host"),
        ("zk://u:12/hunter2@a", InvalidArgument, "%2F"),
        ("zk://:hunter2@a", InvalidArgument, "both"),
        ("zk://u:hunter2@a/x//y", InvalidArgument, "chroot"),
        ("zk://u:hunter2@a?auth=kerberos", Unsupported, "digest or sasl"),
        ("zk://a?acl=digest:u:hunter2", InvalidArgument, "cdrwa"),
        ("zk://a?compat=redisson", InvalidArgument, "kazoo"),
        ("zk://a?tls_ca=ca.pem", InvalidArgument, "zk+tls://"),
        ("zk+tls://a?tls_ca=/no/such.pem", InvalidArgument, "/no/such.pem"),
        ("zk+tls://a?tls_cert=cert.pem", InvalidArgument, "tls_key"),
        ("postgres://u:12/hunter2@a/app", InvalidArgument, "%2F"),
        ("postgres://u:hunter2@a/app?sslmode=verify", InvalidArgument, "verify-full"),
        ("postgres://a/app?sslrootcert=/no/such.pem", InvalidArgument, "/no/such.pem"),
        ("postgres://a/app?table_prefix=a;b", InvalidArgument, "table_prefix"),
        ("postgres://a/app?mode=rows", InvalidArgument, "table or row"),
        ("postgres://a/app?mode=row&pool_size=0", InvalidArgument, "pool_size"),
        ("mysql://u:hunter2@a", InvalidArgument, "no database"),
        ("mysql://u:hunter2@a,b/app", Unsupported, "one host"),
        ("sqlite::memory:", InvalidArgument, "memory:"),
        ("sqlite://:memory:", InvalidArgument, "memory:"),
        ("sqlite://u:hunter2@a/locks.db", InvalidArgument, "no user"),
        ("sqlite://@/locks.db", InvalidArgument, "no user"),
        ("memory://@/tests", InvalidArgument, "no user"),
        ("sqlite:locks.db?mode=row", Unsupported, "mode=row"),
        ("memory:?db=1", InvalidArgument, r#"unknown option "db""#),
    ];
    for (address, kind, cause) in cases {
        let error = config(address).err().unwrap_or_else(|| panic!("{address} was accepted"));
        let message = error.to_string();
        assert!(error.kind() == *kind && message.contains(cause), "{address}: {error:?}");
        assert!(!message.contains("hunter2"), "{address}: {message}");
    }
}

#[test]
fn options_do_not_print_their_values() {
    assert_eq!(format!("{:?}", Options::new().password("hunter2")), r#"{"password"}"#);
}
