import org.apache.activemq.artemis.core.config.Configuration;
import org.apache.activemq.artemis.core.config.ha.SharedStoreMasterPolicyConfiguration;
import org.apache.activemq.artemis.core.config.ha.SharedStoreSlavePolicyConfiguration;
import org.apache.activemq.artemis.core.config.impl.ConfigurationImpl;
import org.apache.activemq.artemis.core.server.ActiveMQServers;

/** Runs Artemis on a shared store, as master or slave. Maven Central has only the libraries of releases before 2.10. */
public class LegacyArtemis {
    public static void main(String[] args) throws Exception {
        Configuration config = new ConfigurationImpl()
            .setSecurityEnabled(false)
            .setJMXManagementEnabled(false)
            .addAcceptorConfiguration("stomp", "tcp://0.0.0.0:61613?protocols=STOMP;useEpoll=false")
            .setHAPolicyConfiguration(args[1].equals("master") ? new SharedStoreMasterPolicyConfiguration() : new SharedStoreSlavePolicyConfiguration());
        config.setBrokerInstance(new java.io.File(args[0]));
        ActiveMQServers.newActiveMQServer(config).start();
        Thread.currentThread().join();
    }
}
