package ui

import (
	"strings"
	"testing"
)

func TestSecretsAreMaskedAndTheRestIsKept(t *testing.T) {
	for _, c := range []struct {
		mask       func(string) string
		text, want string
	}{
		{MaskOption, "password=hunter2", "password=REDACTED"},
		{MaskOption, "secret=AQD==", "secret=REDACTED"},
		{MaskOption, "pass2=x", "pass2=REDACTED"},
		{MaskOption, "sec=krb5p", "sec=krb5p"},
		{MaskOption, "addr=fe80::1%eth0", "addr=fe80::1%eth0"},
		{MaskSource, "//mq:hunter2@filer/share", "//mq:REDACTED@filer/share"},
		{MaskSource, "redis://u:p/w@db:6379/1", "redis://u:REDACTED@db:6379/1"},
		{MaskSource, "ssh://mq@filer:/srv", "ssh://mq@filer:/srv"},
		{MaskSource, "filer:/srv/nfs", "filer:/srv/nfs"},
		{HarmlessParts, "env APIKEY=s1 MY_PW='s 2' CREDENTIALS=s3 ssh b", "env APIKEY=REDACTED MY_PW=REDACTED CREDENTIALS=REDACTED ssh b"},
		{HarmlessParts, "sshpass -p s1 ssh", "sshpass REDACTED"},
		{HarmlessParts, "relay s1 --anything s2", "relay REDACTED"},
		{HarmlessParts, "docker exec -e X=s1 -i standby", "docker exec REDACTED"},
		{HarmlessParts, "ssh -o ProxyCommand='relay s1' b", "ssh REDACTED"},
		{HarmlessParts, "ssh -oSetEnv=X=s1", "ssh REDACTED"},
		{HarmlessParts, "ssh -J mq:s1@jump b relay s2", "ssh -J mq:REDACTED@jump b relay REDACTED"},
		{HarmlessParts, "X='s1 s2", "X=REDACTED REDACTED"},
		{HarmlessParts, "env PW=$(echo czE= | base64 -d) ssh", "env PW=REDACTED"},
		{HarmlessParts, "PW=`echo s1 | rev` ssh", "PW=REDACTED"},
		{func(message string) string { return WithoutSecrets(message, "env --pin=hunter2") }, "env: bad option '--pin=hunter2'", "env: bad option 'REDACTED=REDACTED'"},
		{HarmlessParts, "$(fetch s1) b", "REDACTED"},
		{HarmlessParts, "ssh -F /etc/cfg -p 22 -o BatchMode=yes -oUser=mq", "ssh -F /etc/cfg -p 22 -o BatchMode=yes -oUser=mq"},
		{HarmlessParts, "kubectl --context=prod -n mq exec -i p --", "kubectl --context=prod -n mq exec -i p --"},
		{HarmlessParts, "sudo -n docker exec -i standby", "sudo -n docker exec -i standby"},
		{MaskCommand, "sshpass -p 'a b' ssh -p 22", "sshpass -p REDACTED ssh -p 22"},
		{MaskCommand, "MY_AUTH=x relay --api-key y -pw z -H 'Authorization: Bearer t'", "MY_AUTH=REDACTED relay --api-key REDACTED -pw REDACTED -H 'Authorization: Bearer REDACTED'"},
		{MaskCommand, "SSHPASS=x sshpass -e ssh", "SSHPASS=REDACTED sshpass -e ssh"},
		{MaskCommand, "kubectl --token abc --password=d exec -i p --", "kubectl --token REDACTED --password=REDACTED exec -i p --"},
		{MaskCommand, "ssh -o StrictHostKeyChecking=no -o PasswordAuthentication=no -i key", "ssh -o StrictHostKeyChecking=no -o PasswordAuthentication=no -i key"},
	} {
		if got := c.mask(c.text); got != c.want {
			t.Errorf("%q became %q, want %q", c.text, got, c.want)
		}
	}
}

func TestASecretThatLooksLikeSomethingElseIsMasked(t *testing.T) {
	for _, command := range []string{"env PW=my hunter2", "ssh bob:hun/hunter2/@b", "login as hunter"} {
		if got := HarmlessParts(command) + " " + WithoutSecrets("failed: "+command, command); strings.Contains(got, "hunter") {
			t.Errorf("%s gave %s", command, got)
		}
	}
}
