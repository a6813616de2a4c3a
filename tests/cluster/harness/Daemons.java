import java.io.OutputStream;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.hdfs.HdfsConfiguration;
import org.apache.hadoop.hdfs.server.datanode.DataNode;
import org.apache.hadoop.hdfs.server.namenode.NameNode;
import org.apache.hadoop.metrics2.lib.DefaultMetricsSystem;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.nodemanager.NodeManager;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;

/** Runs Hadoop's daemons in two JVMs, prints "ready", and stops when standard input closes. */
public final class Daemons {
    private static final int NODES = 2;

    public static void main(String[] arguments) {
        try {
            DefaultMetricsSystem.setMiniClusterMode(true);
            if (arguments.length > 1) {
                startNodeManagers(arguments[0]);
            } else {
                start(arguments[0]);
                System.out.println("ready");
            }
            System.in.transferTo(OutputStream.nullOutputStream());
        } catch (Throwable failure) {
            failure.printStackTrace();
        } finally {
            // Nothing is worth saving, and an orderly shutdown takes many seconds.
            ProcessHandle.current().descendants().forEach(ProcessHandle::destroyForcibly);
            Runtime.getRuntime().halt(0);
        }
    }

    private static void start(String folder) throws Exception {
        // In one JVM, the NodeManagers' web pages would take the place of the ResourceManager's.
        String java = System.getenv("JAVA_HOME") + "/bin/java";
        Process nodeManagers = new ProcessBuilder(java, "-Xmx512m", "Daemons", folder, "nodes")
                .redirectError(ProcessBuilder.Redirect.INHERIT)
                .start();

        Configuration hdfs = new HdfsConfiguration();
        NameNode.format(hdfs);
        NameNode nameNode = NameNode.createNameNode(new String[0], hdfs);
        for (int node = 0; node < NODES; node++) {
            Configuration own = new Configuration(hdfs);
            own.set("dfs.datanode.data.dir", new Path(folder, "data-" + node).toUri().toString());
            DataNode.createDataNode(new String[0], own);
        }

        ResourceManager resourceManager = new ResourceManager();
        resourceManager.init(new YarnConfiguration());
        resourceManager.start();

        while (nameNode.getNamesystem().getNumLiveDataNodes() < NODES
                || resourceManager.getResourceScheduler().getNumClusterNodes() < NODES) {
            if (nodeManagers.waitFor(20, TimeUnit.MILLISECONDS)) {
                throw new IllegalStateException("the NodeManagers stopped");
            }
        }
        FileSystem files = FileSystem.get(hdfs);
        files.mkdirs(files.getHomeDirectory());
    }

    private static void startNodeManagers(String folder) {
        for (int node = 0; node < NODES; node++) {
            Configuration own = new YarnConfiguration();
            own.set(YarnConfiguration.NM_LOCAL_DIRS, folder + "/node-" + node);
            own.set(YarnConfiguration.NM_LOG_DIRS, folder + "/logs/node-" + node);
            NodeManager nodeManager = new NodeManager();
            nodeManager.init(own);
            nodeManager.start();
        }
    }
}
