package secret

import "testing"

func TestSecretsAreMaskedAndTheRestIsKept(t *testing.T) {
	for _, c := range []struct {
		mask       func(string) string
		text, want string
	}{
		{FromOption, "password=hunter2", "password=REDACTED"},
		{FromOption, "secret=AQD==", "secret=REDACTED"},
		{FromOption, "pass2=x", "pass2=REDACTED"},
		{FromOption, "sec=krb5p", "sec=krb5p"},
		{FromOption, "addr=fe80::1%eth0", "addr=fe80::1%eth0"},
		{FromSource, "//mq:hunter2@filer/share", "//mq:REDACTED@filer/share"},
		{FromSource, "redis://u:p/w@db:6379/1", "redis://u:REDACTED@db:6379/1"},
		{FromSource, "ssh://mq@filer:/srv", "ssh://mq@filer:/srv"},
		{FromSource, "filer:/srv/nfs", "filer:/srv/nfs"},
		{FromCommand, "sshpass -p 'a b' ssh -p 22", "sshpass -p REDACTED ssh -p 22"},
		{FromCommand, "MY_AUTH=x relay --api-key y -pw z -H 'Authorization: Bearer t'", "MY_AUTH=REDACTED relay --api-key REDACTED -pw REDACTED -H 'Authorization: Bearer REDACTED'"},
		{FromCommand, "SSHPASS=x sshpass -e ssh", "SSHPASS=REDACTED sshpass -e ssh"},
		{FromCommand, "kubectl --token abc --password=d exec -i p --", "kubectl --token REDACTED --password=REDACTED exec -i p --"},
		{FromCommand, "ssh -o StrictHostKeyChecking=no -o PasswordAuthentication=no -i key", "ssh -o StrictHostKeyChecking=no -o PasswordAuthentication=no -i key"},
	} {
		if got := c.mask(c.text); got != c.want {
			t.Errorf("%q became %q, want %q", c.text, got, c.want)
		}
	}
}
