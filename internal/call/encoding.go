package call

import "locktrial/internal/packed"

// Requests and replies are most of a run's traffic. They are packed, since JSON is dear on a slow host.

// Fields lists what a request is sent as.
func (r *Request) Fields(c *packed.Codec) {
	packed.Text(c, &r.Op)
	c.Flag(&r.Aside)
	c.Flag(&r.Afresh)
	packed.Number(c, &r.File)
	packed.Number(c, &r.Source)
	packed.Text(c, &r.Path)
	packed.Text(c, &r.To)
	packed.Number(c, &r.Flags)
	packed.Number(c, &r.Mode)
	packed.Number(c, &r.Offset)
	packed.Number(c, &r.Size)
	c.Bytes(&r.Data)
	c.Flag(&r.Fresh)
	r.Lock.fields(c)
	packed.List(c, &r.Batch, (*Request).Fields)
	packed.Rare(c, &r.Loop)
}

// Fields lists what a reply is sent as.
func (r *Reply) Fields(c *packed.Codec) {
	packed.Number(c, &r.Errno)
	c.Flag(&r.Local)
	packed.Number(c, &r.Began)
	packed.Number(c, &r.Took)
	c.Bytes(&r.Data)
	packed.List(c, &r.Names, func(name *string, c *packed.Codec) { packed.Text(c, name) })
	r.Conflict.fields(c)
	r.Stat.fields(c)
	packed.Rare(c, &r.Place)
	packed.List(c, &r.Batch, (*Reply).Fields)
	packed.Number(c, &r.Done)
	packed.Rare(c, &r.Measured)
}

func (l *Lock) fields(c *packed.Codec) {
	packed.Text(c, &l.API)
	packed.Text(c, &l.Action)
	packed.Text(c, &l.Type)
	packed.Number(c, &l.Start)
	packed.Number(c, &l.Len)
}

func (a *Attributes) fields(c *packed.Codec) {
	packed.Number(c, &a.Inode)
	packed.Number(c, &a.Size)
	packed.Number(c, &a.Modified)
	packed.Number(c, &a.Birth)
	c.Flag(&a.Directory)
}
