#include "client/resilience/mailbox.h"

#include <stdlib.h>

#include "base/check.h"
#include "base/memory.h"

struct hf_mailbox {
    uv_async_t async;
    struct hf_post_office *office;
    struct hf_list link;
    struct hf_list mail;
    size_t addressees; /* The loop's thread alone uses it. */
};

void hf_post_office_init(struct hf_post_office *office)
{
    pthread_mutex_init(&office->lock, NULL);
    hf_list_init(&office->mailboxes);
}

void hf_post_office_destroy(struct hf_post_office *office)
{
    HF_ASSERT(hf_list_is_empty(&office->mailboxes));
    pthread_mutex_destroy(&office->lock);
}

static struct hf_addressee *take_mail(struct hf_mailbox *mailbox)
{
    struct hf_addressee *addressee = NULL;
    pthread_mutex_lock(&mailbox->office->lock);
    if (!hf_list_is_empty(&mailbox->mail))
        addressee = HF_CONTAINER_OF(hf_list_pop(&mailbox->mail), struct hf_addressee, link);
    pthread_mutex_unlock(&mailbox->office->lock);
    return addressee;
}

static void deliver(uv_async_t *async)
{
    struct hf_mailbox *mailbox = async->data;
    for (struct hf_addressee *addressee; (addressee = take_mail(mailbox)) != NULL;)
        addressee->on_mail(addressee);
}

static struct hf_mailbox *find_or_open(struct hf_post_office *office, uv_loop_t *loop)
{
    HF_LIST_FOR_EACH (link, &office->mailboxes) {
        struct hf_mailbox *mailbox = HF_CONTAINER_OF(link, struct hf_mailbox, link);
        if (mailbox->async.loop == loop)
            return mailbox;
    }
    struct hf_mailbox *mailbox = hf_alloc(sizeof(*mailbox));
    int error = uv_async_init(loop, &mailbox->async, deliver);
    HF_ASSERT(error == 0); /* The one descriptor that it needs is opened with the loop. */
    mailbox->async.data = mailbox;
    mailbox->office = office;
    hf_list_init(&mailbox->mail);
    hf_list_init(&mailbox->link);
    hf_list_add(&office->mailboxes, &mailbox->link);
    return mailbox;
}

void hf_mailbox_join(struct hf_addressee *addressee, struct hf_post_office *office, uv_loop_t *loop,
                     void (*on_mail)(struct hf_addressee *addressee))
{
    if (addressee->mailbox != NULL)
        return;
    hf_list_init(&addressee->link);
    addressee->on_mail = on_mail;
    pthread_mutex_lock(&office->lock);
    addressee->mailbox = find_or_open(office, loop);
    pthread_mutex_unlock(&office->lock);
    addressee->mailbox->addressees++;
}

static void on_closed(uv_handle_t *handle)
{
    free(handle->data);
}

void hf_mailbox_leave(struct hf_addressee *addressee)
{
    struct hf_mailbox *mailbox = addressee->mailbox;
    if (mailbox == NULL)
        return;
    addressee->mailbox = NULL;
    bool last = --mailbox->addressees == 0;
    pthread_mutex_lock(&mailbox->office->lock);
    hf_list_remove(&addressee->link);
    if (last)
        hf_list_remove(&mailbox->link);
    pthread_mutex_unlock(&mailbox->office->lock);
    if (last)
        uv_close((uv_handle_t *)&mailbox->async, on_closed);
}

void hf_mailbox_post(struct hf_addressee *addressee)
{
    struct hf_mailbox *mailbox = addressee->mailbox;
    pthread_mutex_lock(&mailbox->office->lock);
    hf_list_add(&mailbox->mail, &addressee->link);
    uv_async_send(&mailbox->async);
    pthread_mutex_unlock(&mailbox->office->lock);
}
