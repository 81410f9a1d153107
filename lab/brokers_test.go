//go:build lab

package lab_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"locktrial/internal/ui"
)

var addresses = map[string]string{"a": "192.0.2.11", "b": "192.0.2.12"}

// broker is a running message broker, which takes STOMP on port 61613.
type broker struct{ guest, log, pid string }

// role is the part of an Artemis broker, in the words of its older releases. ActiveMQ Classic has none.
type role string

const (
	asMaster role = "master"
	asSlave  role = "slave"
)

// brokerCommand sets up a broker that has been installed, and returns the command that runs it in the foreground.
// Its own files are named after its log.
type brokerCommand func(guest, log, store string, as role) []string

func (command brokerCommand) start(t *testing.T, guest, store string, as role, wrapper ...string) broker {
	t.Helper()
	log := scratchName()
	return broker{guest, log, inBackground(t, guest, log, "true", slices.Concat(wrapper, command(guest, log, store, as))...)}
}

const brokerConfig = `<beans xmlns="http://www.springframework.org/schema/beans" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance"
  xsi:schemaLocation="http://www.springframework.org/schema/beans http://www.springframework.org/schema/beans/spring-beans-2.0.xsd
  http://activemq.apache.org/schema/core http://activemq.apache.org/schema/core/activemq-core.xsd">
  <broker xmlns="http://activemq.apache.org/schema/core" useJmx="false" dataDirectory="%s">
    <persistenceAdapter><kahaDB directory="%s/kahadb" journalMaxFileLength="1048576">
      <locker><shared-file-locker lockAcquireSleepInterval="500"/></locker>
    </kahaDB></persistenceAdapter>
    <transportConnectors><transportConnector uri="stomp://0.0.0.0:61613"/></transportConnectors>
  </broker>
</beans>`

const brokerLogging = `log4j.rootLogger=INFO, out
log4j.appender.out=org.apache.log4j.ConsoleAppender
log4j.appender.out.layout=org.apache.log4j.SimpleLayout`

// What ActiveMQ logs once it serves clients, and once it has been refused the lock.
const (
	brokerActive  = "Listening for connections"
	brokerWaiting = "is locked by another server"
)

// startBroker starts ActiveMQ Classic, as the arguments of the wrapper if there is one.
func startBroker(t *testing.T, guest, store string, wrapper ...string) broker {
	t.Helper()
	return installActiveMQ(t).start(t, guest, store, "", wrapper...)
}

// active waits until an ActiveMQ Classic broker has either become master or been refused.
func (b broker) active(t *testing.T) bool {
	t.Helper()
	return strings.Contains(awaitLog(t, b.guest, b.log, b.pid, brokerActive+"|"+brokerWaiting), brokerActive)
}

func installActiveMQ(t *testing.T) brokerCommand {
	t.Helper()
	return func(guest, log, store string, _ role) []string {
		home := log + ".activemq"
		on(t, guest, fmt.Sprintf("mkdir %[1]s && cd %[1]s && echo %s >log4j.properties && echo %s >activemq.xml && sync -f .",
			home, ui.ShellQuote(brokerLogging), ui.ShellQuote(fmt.Sprintf(brokerConfig, home, store))))
		return slices.Concat([]string{"java"}, quickJVM, []string{
			"-Dactivemq.home=/usr/share/activemq", "-Dactivemq.base=" + home, "-Dactivemq.conf=" + home, "-Dactivemq.data=" + home,
			"-jar", "/usr/share/activemq/bin/activemq.jar", "start", "xbean:file:" + home + "/activemq.xml",
		})
	}
}

// installArtemis fetches Apache's release, whose brokers get the settings that artemis create gives, and a shared store.
func installArtemis(t *testing.T, version string) brokerCommand {
	t.Helper()
	home := filepath.Join(mavenDownloads, "apache-artemis-"+version)
	if _, err := os.Stat(home); err != nil {
		maven(t, "dependency:copy", "-Dartifact=org.apache.activemq:apache-artemis:"+version+":tar.gz:bin", "-DoutputDirectory="+mavenDownloads)
		must(t, "tar", "-C", mavenDownloads, "-xzf", home+"-bin.tar.gz")
	}
	copyToBoth(t, home+"/bin", home+"/lib")
	return func(guest, _, store string, as role) []string {
		instance := t.TempDir()
		must(t, home+"/bin/artemis", "create", instance, "--force", "--silent", "--no-autotune", "--no-web", "--aio", "--allow-anonymous",
			"--user", "lab", "--password", "lab", "--no-amqp-acceptor", "--no-hornetq-acceptor", "--no-mqtt-acceptor", "--queues", "orders")
		writeFile(t, instance, "etc/broker.xml", strings.NewReplacer(
			">data/", ">"+store+"/", "<acceptors>", fmt.Sprintf("<ha-policy><shared-store><%s/></shared-store></ha-policy><acceptors>", as),
		).Replace(must(t, "cat", instance+"/etc/broker.xml")))
		copyTo(t, guest, instance)
		return []string{"env", "JAVA_ARGS=" + strings.Join(quickJVM, " "), instance + "/bin/artemis", "run"}
	}
}

func installLegacyArtemis(t *testing.T) brokerCommand {
	t.Helper()
	libraries := mavenLibraries(t, "org.apache.activemq:artemis-stomp-protocol:2.9.0")
	copyToBoth(t, libraries)
	classPath := libraries + "/*:" + compile(t, "LegacyArtemis", libraries+"/*")
	return func(_, _, store string, as role) []string {
		return slices.Concat([]string{"java"}, quickJVM, []string{"-cp", classPath, "LegacyArtemis", store, string(as)})
	}
}

// sender keeps sending to one guest's broker, from this machine, so that its record outlasts the guest.
type sender struct {
	running *process
	record  string
}

func startSender(t *testing.T, guest string) sender {
	t.Helper()
	record := writeFile(t, t.TempDir(), "acknowledged", "")
	return sender{start(t, "sh", "-c", "exec "+ui.ShellQuote("./lab.sh", "exec", "python3", "testdata/sender.py", addresses[guest], guest)+" >"+ui.ShellQuote(record)), record}
}

// acknowledged lists the messages for which the broker has given a receipt.
func (s sender) acknowledged() []string {
	text, _ := os.ReadFile(s.record) // it was made at the start
	return strings.Fields(string(text))
}

// answered reports whether the broker acknowledges so many more messages in time. That, and not its log, makes a broker active.
func (s sender) answered(count int, within time.Duration) bool {
	want := len(s.acknowledged()) + count
	for deadline := time.Now().Add(within); len(s.acknowledged()) < want; time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// brokerStart is ample time for a broker to start on an emulated CPU.
const brokerStart = 3 * time.Minute

func (s sender) expectAnswers(t *testing.T, from broker) {
	t.Helper()
	if !s.answered(3, brokerStart) {
		t.Fatalf("the broker on %s acknowledges nothing:\n%s", from.guest, on(t, from.guest, "cat "+from.log))
	}
}
