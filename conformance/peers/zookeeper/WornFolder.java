import java.io.File;
import java.util.concurrent.ConcurrentHashMap;
import org.apache.zookeeper.ZooDefs;
import org.apache.zookeeper.server.DataTree;
import org.apache.zookeeper.server.persistence.FileTxnSnapLog;

/** {@code WornFolder DATA_DIR PATH} writes a snapshot in which PATH's sequence is near its end. */
final class WornFolder {
  private WornFolder() {}

  public static void main(String[] arguments) throws Exception {
    var tree = new DataTree();
    tree.createNode(arguments[1], null, ZooDefs.Ids.OPEN_ACL_UNSAFE, 0, -1, 1, 1);
    tree.getNode(arguments[1]).stat.setCversion(Integer.MAX_VALUE - 5);
    tree.lastProcessedZxid = 1;
    var folder = new File(arguments[0]);
    new FileTxnSnapLog(folder, folder).save(tree, new ConcurrentHashMap<>(), true);
  }
}
